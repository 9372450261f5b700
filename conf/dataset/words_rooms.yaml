# Henlein & Mehler's Figure 1, for rooms.
defaults:
  - words
  - _self_

words: [in, "on", at, by, across, after, against, among, around, before, below, between]
pairs:
  - [toilet, bathroom]
  - [toothbrush, bathroom]
  - [bed, bedroom]
  - [dresser, bedroom]
  - [dishwasher, kitchen]
  - [stove, kitchen]
  - [sofa, living room]
  - [television, living room]
  - [whiteboard, office]
  - [stapler, office]
