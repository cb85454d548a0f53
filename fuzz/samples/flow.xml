<template><snippet><processGroups><variables><entry><key>v</key><value>1</value></entry></variables><contents>
  <controllerServices><id>r</id><type>JsonTreeReader</type><properties></properties></controllerServices>
  <controllerServices><id>w</id><type>JsonRecordSetWriter</type><properties></properties></controllerServices>
  <processors><id>a</id><type>GetFile</type><config><properties><entry><key>Input Directory</key><value>in${v}</value></entry></properties></config></processors>
  <processors><id>b</id><type>ConvertRecord</type><config><properties><entry><key>Record Reader</key><value>r</value></entry><entry><key>Record Writer</key><value>w</value></entry></properties></config></processors>
  <funnels><id>c</id></funnels>
  <connections><source><id>a</id></source><destination><id>c</id></destination><selectedRelationships>success</selectedRelationships></connections>
  <connections><source><id>c</id></source><destination><id>b</id></destination></connections>
</contents></processGroups></snippet></template>
