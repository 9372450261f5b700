# @package _global_
# The templates and the tie rule that Henlein & Mehler's numbers came from differ by dataset, and
# each probe has plain leave-one-out. Those settings are in the directory of this name, where config.yaml looks for them.
statistics: henlein2022
