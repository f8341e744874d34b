name: pygpu_report
description: One self-contained HTML page from the metrics of any number of samples
keywords:
  - report
  - html
  - qc
tools:
  - pygpu:
      description: GPU genomics that also runs on a CPU, with the same records from both.
      doi: "no DOI available"
      licence: ["MIT"]
      identifier: ""
input:
  - - meta:
        type: map
        description: Information on the run, e.g. `[ id:'report' ]`
    - metrics:
        type: file
        description: JSON files from pygpu/qc, pygpu/map and pygpu/depth
        pattern: "*.json"
        ontologies:
          - edam: "http://edamontology.org/format_3464" # JSON
output:
  html:
    - - meta:
          type: map
          description: The run's information, unchanged
      - "*.html":
          type: file
          description: Report
          pattern: "*.html"
          ontologies:
            - edam: "http://edamontology.org/format_2331" # HTML
  versions_pygpu:
    - - ${task.process}:
          type: string
          description: The name of the process
      - pygpu:
          type: string
          description: The name of the tool
      - "pygpu --version | sed 's/^pygpu //'":
          type: eval
          description: The expression to obtain the version of the tool
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - pygpu:
          type: string
          description: The name of the tool
      - "pygpu --version | sed 's/^pygpu //'":
          type: eval
          description: The expression to obtain the version of the tool
authors:
  - "The pygpu contributors"
maintainers:
  - "The pygpu contributors"
