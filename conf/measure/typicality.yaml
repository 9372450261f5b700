_target_: objectlore.properties.typicality.Typicality
