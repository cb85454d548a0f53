-- Counts the taxi rides that start in each district. Run it from the folder above this one.
SET hivevar:since=2024-05-01;

CREATE TABLE districts (Name string, Shape binary)
ROW FORMAT SERDE 'com.esri.hadoop.hive.serde.EsriJsonSerDe'
STORED AS INPUTFORMAT 'com.esri.json.hadoop.EnclosedEsriJsonInputFormat'
OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat';
LOAD DATA LOCAL INPATH 'examples/districts.json' INTO TABLE districts;

CREATE TABLE rides (id int, started timestamp, lon double, lat double, fare decimal(6,2))
ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
LOAD DATA LOCAL INPATH 'examples/rides.csv' INTO TABLE rides;

SELECT d.name, count(*) rides, sum(fare) fares
FROM districts d JOIN rides r
WHERE ST_Contains(d.shape, ST_Point(r.lon, r.lat)) AND r.started >= '${since}'
GROUP BY d.name
ORDER BY rides DESC;
