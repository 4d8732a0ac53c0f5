CREATE TABLE ExperimentProfile (params, id, execDuration, revision);
CREATE TABLE TrialJobEvent (timestamp, trialJobId, event, data, sequenceId);
CREATE TABLE MetricData (timestamp, trialJobId, type, sequence, data);
INSERT INTO ExperimentProfile VALUES ('{"searchSpace": {"x": {"_type": "uniform", "_value": [0, 1]}}}', '1a2b3c4d', 1, 0);
INSERT INTO TrialJobEvent VALUES (1000, 'a', 'RUNNING', '{"parameters": {"x": 0.5}}', 0), (2000, 'a', 'SUCCEEDED', '', 0);
INSERT INTO MetricData VALUES (2000, 'a', 'FINAL', 0, '"0.5"');
