-- Two records are compared only if they share one of these, which every pair that could score well does.
CREATE MACRO name_keys(name) AS list_concat(
    [array_to_string(name, ''), left(array_to_string(list_filter(name, lambda word: kind_of(word) IS NULL), ''), 4)],
    list_transform(list_filter(name, lambda word: kind_of(word) IS NULL), lambda word: left(without_digraphs(word), 4))
);

CREATE MACRO keyed_records(source) AS TABLE
SELECT *, list_filter(distinct_of(list_concat(
    flatten(list_transform(names, lambda name: name_keys(name))),
    list_transform(phones, lambda phone: '+' || phone),
    list_transform(domains, lambda domain: '@' || domain),
    [street[1] || ' ' || numbers[1]]
)), lambda key: key <> '') AS keys
FROM link_records(source);
