# Sentences that state the relation. They avoid articles, which would need each word's gender.
template:
  - "{source} gehört in den Raum {target}."
  - "Im Raum {target} findet man: {source}."
# Sentences that a word's vector is read from.
source: ["Das Wort ist {source}.", "Hier steht: {source}."]
target: ["Das Wort ist {target}.", "Hier steht: {target}."]
