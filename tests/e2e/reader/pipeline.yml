type: pipeline
jobs:
  train:
    command: cp ${{inputs.data}} ${{outputs.model}}/rows
    inputs: {data: {type: uri_file, path: data/raw.csv}}
    outputs: {model: }
