defaults:
  - henlein2022/verbs@_here_
