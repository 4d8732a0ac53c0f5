searchSpace: {x: {_type: uniform, _value: [0, 1]}}
trialCommand: python -c "import nni; nni.report_final_result(nni.get_next_parameter()['x'])"
trialConcurrency: 1
maxTrialNumber: 2
tuner: {name: TPE, classArgs: {optimize_mode: maximize}}
trainingService: {platform: local}
