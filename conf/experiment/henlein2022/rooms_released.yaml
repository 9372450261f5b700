defaults:
  - henlein2022/rooms@_here_
