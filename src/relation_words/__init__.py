"""Figure 1 of Henlein & Mehler: which word the model puts between a source and its target."""
