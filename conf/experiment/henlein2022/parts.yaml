tie_order: [bed, refrigerator, dishwasher, door, mortise lock, toilet]
frequency: true
templates:
  next_target_neutral: This is usually part of {target}
  next_source: A/An {target} has usually a/an {source}
  next_source_neutral: A room has usually a/an {source}
