SELECT *, id AS entry FROM {schema}.problems
