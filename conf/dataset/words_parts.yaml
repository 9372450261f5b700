# Henlein & Mehler's Figure 1, for parts.
defaults:
  - words
  - _self_

words: [part of, used by, close to, next to, compared to]
pairs:
  - [pillow, bed]
  - [mattress, bed]
  - [pump, dishwasher]
  - [motor, dishwasher]
  - [lock, door]
  - [doorknob, door]
  - [keyway, mortise lock]
  - [cylinder, mortise lock]
  - [egg tray, refrigerator]
  - [switch, refrigerator]
  - [flush handle, toilet]
  - [seat, toilet]
