tie_order: [kitchen, office, bathroom, living room, bedroom]
frequency: true
templates:
  masked: A/An {source} is in the {target}.
