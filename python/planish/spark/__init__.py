"""planish on Spark 4: the same engine in every executor.

`register` adds the data source `planish`. `write` turns files into Parquet with no row passing
through the JVM, and `decode` reads a DataFrame's column of messages. planish must be installed
wherever Spark runs Python.
"""

from planish.spark._messages import decode
from planish.spark._source import register
from planish.spark._write import Written, write

__all__ = ["Written", "decode", "register", "write"]
