tie_order: [read, wash with, play, eat, wear, listen to]
frequency: true
