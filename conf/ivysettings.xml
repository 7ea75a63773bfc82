<!-- Maven Central alone: Spark's default also reads ~/.m2, and fails where that holds a POM without its jar. -->
<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers>
    <ibiblio name="central" m2compatible="true"/>
  </resolvers>
</ivysettings>
