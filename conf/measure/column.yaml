_target_: objectlore.affordances.measures.Column
column: ???
