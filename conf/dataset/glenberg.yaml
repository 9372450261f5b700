# Experiment 1 of Glenberg & Robertson (2000), from Jones et al.'s repository, which has no licence.
defaults:
  - scenarios
  - _self_

path: null
expect_lower: [related]
where:
  experiment: "1"
download:
  url: https://raw.githubusercontent.com/camrobjones/affordances/0a887d4ca4cf78815732f55f3ca589ff4589b266/data/clean/stimuli_analysed.csv
  file: stimuli_analysed.csv
  sha256: 47545d9e982b9f4e77d30b7360eda54876806f95fda59c2732c1b157fa4b38a6
