CREATE MACRO words(text) AS coalesce(string_split(nullif(text, ''), ' '), []);
CREATE MACRO distinct_of(items) AS list_sort(list_distinct(coalesce(items, [])));

-- An unnamed branch is known by its brand.
CREATE MACRO name_words(names, brand) AS list_transform(
    list_filter(CASE WHEN len(names) > 0 THEN names[:12] ELSE [brand] END, lambda name: name <> ''),
    lambda name: list_filter(string_split(name, ' '), lambda word: NOT is_filler(word) OR NOT contains(name, ' '))
);

-- The last digits are the same with and without a country or trunk prefix.
CREATE MACRO phone_ends(phones) AS list_filter(
    list_transform(coalesce(phones, []), lambda phone: right(regexp_replace(phone, '\D+', '', 'g'), 7)),
    lambda digits: len(digits) = 7
);

CREATE MACRO bare_url(url) AS rtrim(regexp_replace(lower(url), '^\s*(?:https?://)?(?:www\.)?([^?#\s]*).*', '\1'), '/');
CREATE MACRO bare_urls(websites) AS list_transform(coalesce(websites, []), lambda url: bare_url(url));
CREATE MACRO domain_of(bare) AS regexp_extract(split_part(bare, '/', 1), '([^.]+)(?:\.(?:com?|org|net|gov|ac|edu))?\.[^.]+$', 1);
CREATE MACRO own_domains(urls) AS
    list_filter(list_transform(urls, lambda url: domain_of(url)), lambda domain: NOT is_platform(domain));

CREATE MACRO is_ordinal(word) AS regexp_full_match(word, '\d+(?:st|nd|rd|th)');
-- Neither a suite's number nor that of 5th Avenue is the house's.
CREATE MACRO not_the_house() AS '\b(?:ste|suite|unit|apt|room|rm) \w+|\d+(?:st|nd|rd|th)\b';

-- All that is compared but the names.
CREATE MACRO link_details(source) AS TABLE
SELECT
    * EXCLUDE (street, locality, phones, websites, categories, bare, street_words),
    -- "Hauptstr. 5" and "5 Haupt-Strasse" are one address.
    list_filter(street_words, lambda word: NOT is_street_kind(word) AND (word[1] NOT BETWEEN '0' AND '9' OR is_ordinal(word)))
        AS street,
    regexp_extract_all(regexp_replace(coalesce(street, ''), not_the_house(), '', 'g'), '\d+') AS numbers,
    list_concat(street_words, words(locality)) AS surroundings,
    phone_ends(phones) AS phones,
    own_domains(bare) AS domains,
    list_filter(bare, lambda url: contains(url, '/')) AS pages,
    list_filter(words(categories), lambda word: NOT is_one_of(word, 'and or of services?')) AS categories,
    trades_in(rows.categories) AS trades
FROM (
    SELECT
        *,
        bare_urls(websites) AS bare,
        words(regexp_replace(street, '(\w\w)(?:strasse|str|straat)\b', '\1', 'g')) AS street_words
    FROM query_table(source)
) AS rows;

CREATE MACRO link_records(source) AS TABLE
SELECT * REPLACE (name_words(names, brand) AS names) FROM link_details(source);
