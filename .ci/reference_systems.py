"""Writes the PROJJSON that GeoParquet needs, from PROJ's database: reference_systems.py FILE

The file is zstd, and has a line for each system: its code, a tab and its definition.
"""

import json
import sys

import pyarrow
from pyproj import CRS
from pyproj.database import query_crs_info

# The file is searched from its start.
USUAL = (4326, 3857)
# These tell where a system is used, and are most of its text.
LEFT_OUT = ("scope", "area", "bbox", "usages", "remarks")


def main() -> None:
    definitions = {}
    for authority in ("EPSG", "ESRI"):
        for info in query_crs_info(authority, allow_deprecated=True):
            # An SRID has no authority, and EPSG's codes fit 15 bits.
            if info.code.isdigit() and (int(info.code) < 1 << 15) == (authority == "EPSG"):
                whole = CRS.from_authority(authority, info.code).to_json_dict()
                definitions[int(info.code)] = {key: value for key, value in whole.items() if key not in LEFT_OUT}
    codes = sorted(definitions, key=lambda code: (code not in USUAL, code))
    text = "".join(f"{code}\t{json.dumps(definitions[code], separators=(',', ':'))}\n" for code in codes)
    with open(sys.argv[1], "wb") as file:
        file.write(pyarrow.Codec("zstd", 19).compress(text.encode()))


if __name__ == "__main__":
    main()
