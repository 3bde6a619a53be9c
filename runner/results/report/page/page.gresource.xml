<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/coldread">
    <file>report.html</file>
    <file>report.css</file>
    <file>widgets.js</file>
    <file>units.js</file>
    <file>charts.js</file>
    <file>overview.js</file>
    <file>explorer.js</file>
    <file>commands.js</file>
    <file>history.js</file>
    <file>turns.js</file>
    <file>timeline.js</file>
    <file>run.js</file>
    <file>main.js</file>
  </gresource>
</gresources>
