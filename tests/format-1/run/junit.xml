<?xml version='1.0' encoding='utf-8'?>
<testsuites name="posterior-harness" tests="2" failures="0" errors="0">
  <testsuite name="m (no data)" tests="2" failures="0" errors="0">
    <testcase classname="m" name="a" time="0.00" />
    <testcase classname="m" name="b" time="0.00" />
  </testsuite>
</testsuites>