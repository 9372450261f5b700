"""Where do these things belong? From a loaded model to a ranked table and a plot, with no gold."""

import matplotlib.pyplot as plt

import objectlore

model = objectlore.load("gpt2")

objects = ["colander", "saucepan", "toothpaste", "shampoo", "duvet", "pyjamas", "stapler", "spreadsheet"]
rooms = ["kitchen", "bathroom", "bedroom", "office"]
templates = ["A/An {source} is usually in the {target}.", "I went to the {target} to get the {source}."]
table = model.rank(objects, rooms, templates)
print(table.round(2).assign(best=table.idxmax(axis=1)))

axes = table.plot.barh(stacked=True, xlabel="share", ylabel="", xlim=(0, 1))
axes.invert_yaxis()
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.savefig("ranked.png", bbox_inches="tight")
