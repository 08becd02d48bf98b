CREATE MACRO words(text) AS coalesce(string_split(nullif(text, ''), ' '), []);

-- They tell no two places apart.
CREATE MACRO is_filler(word) AS word IN (
    'the', 'and', 'of', 'at', 'in', 'by', 'for', 'der', 'die', 'das', 'und', 'zum', 'zur', 'am', 'im', 'von', 'le', 'la', 'les',
    'de', 'du', 'des', 'et', 'au', 'el', 'los', 'las', 'del', 'y', 'il', 'di', 'da', 'do', 'dos', 'van', 'het', 'inc', 'llc',
    'llp', 'pllc', 'ltd', 'limited', 'co', 'corp', 'corporation', 'company', 'gmbh', 'ag', 'kg', 'sa', 'sarl', 'sas', 'srl', 'sl',
    'bv', 'pty', 'pvt', 'plc', 'ltda', 'ug', 'kft', 'ek', 'pc', 'pa', 'com', 'dr', 'md', 'dds', 'dmd', 'med'
);

-- Words that say what kind of place it is. Two names that share only these share nothing.
CREATE MACRO kind_of(word) AS CASE
    WHEN word IN (
        'restaurant', 'restaurante', 'ristorante', 'trattoria', 'pizzeria', 'pizza', 'bistro', 'brasserie', 'grill', 'kitchen',
        'gasthaus', 'gasthof', 'wirtshaus', 'cafe', 'caffe', 'coffee', 'bar', 'pub'
    ) THEN 'food'
    WHEN word IN ('hotel', 'motel', 'hostel', 'inn', 'pension', 'albergo') THEN 'lodging'
    WHEN word IN ('pharmacy', 'apotheke', 'pharmacie', 'farmacia', 'apotheek') THEN 'pharmacy'
    WHEN word IN ('bakery', 'backerei', 'boulangerie', 'panaderia', 'panetteria') THEN 'bakery'
    WHEN word IN ('store', 'shop', 'laden', 'boutique', 'market', 'markt', 'supermarket', 'supermarkt', 'supermercado') THEN 'shop'
    WHEN word IN ('salon', 'coiffeur', 'coiffure', 'friseur', 'barber') THEN 'hair'
    WHEN word IN ('garage', 'autohaus') THEN 'cars'
    WHEN word IN ('dentist', 'dental', 'zahnarzt', 'zahnarztpraxis', 'praxis', 'clinic', 'klinik') THEN 'practice'
    WHEN word IN ('school', 'schule', 'ecole', 'escuela', 'scuola') THEN 'school'
    WHEN word IN ('church', 'kirche', 'eglise', 'iglesia', 'chiesa') THEN 'church'
    WHEN word IN ('museum', 'musee', 'museo') THEN 'museum'
    WHEN word IN ('parking', 'parkhaus', 'parkplatz') THEN 'parking'
END;

-- "Shell" and "Shell Car Wash" are two places, however much else they share. Each group counts as one word.
CREATE MACRO annex_of(word) AS CASE
    WHEN word IN ('atm', 'bancomat', 'geldautomat', 'bankomat', 'bankamatik', 'cajero', 'cashier') THEN 'cash'
    WHEN word IN ('charging', 'recharge', 'ladestation', 'supercharger') THEN 'charging'
    WHEN word IN ('bus', 'haltestelle', 'taxi', '停') THEN 'stop'
    WHEN word IN ('parking', 'parkhaus', 'parkplatz', 'estacionamiento') THEN 'parking'
    WHEN word IN ('pharmacy', 'apotheke', 'pharmacie', 'farmacia') THEN 'pharmacy'
    WHEN word IN ('fuel', 'gas', 'tankstelle') THEN 'fuel'
    WHEN word IN ('vision', 'optical', 'hearing') THEN 'senses'
    WHEN word IN (
        'department', 'gym', 'platform', 'parts', 'service', 'collision', 'wash', 'photo', 'money', 'grooming', 'training', 'pool',
        'playground', 'preschool', 'garden', 'floral', 'deli', 'bakery', 'liquor', 'tire', 'pickup', 'print', 'tech', 'emergency',
        'lab', 'laboratory', 'imaging', 'library', 'cemetery', 'friedhof', 'advisor', 'mortgage', 'rental', 'auctions', 'depot'
    ) THEN word
END;

-- Overture's and OSM's words for the broad kinds that are seldom one place.
CREATE MACRO trade_of(word) AS CASE
    WHEN word IN ('restaurant', 'cafe', 'coffee', 'bar', 'pub', 'food', 'bakery', 'eat', 'drink', 'biergarten') THEN 'food'
    WHEN word IN ('hotel', 'lodging', 'accommodation', 'hostel', 'motel', 'guest', 'camp', 'campground') THEN 'lodging'
    WHEN word IN ('health', 'healthcare', 'doctor', 'doctors', 'dentist', 'hospital', 'clinic', 'pharmacy') THEN 'health'
    WHEN word IN ('school', 'education', 'kindergarten', 'university', 'college') THEN 'education'
    WHEN word IN ('worship', 'church', 'religious', 'mosque') THEN 'worship'
    WHEN word IN ('bank', 'atm', 'financial') THEN 'money'
    WHEN word IN ('fuel', 'gas') THEN 'fuel'
    WHEN word IN ('shop', 'shopping', 'store', 'retail', 'supermarket') THEN 'shop'
    WHEN word IN ('parking', 'transport', 'bus', 'station') THEN 'transport'
END;

CREATE MACRO is_street_kind(word) AS word IN (
    'st', 'street', 'rd', 'road', 'ave', 'av', 'avenue', 'avenida', 'blvd', 'boulevard', 'dr', 'drive', 'ln', 'lane', 'way', 'hwy',
    'highway', 'pkwy', 'parkway', 'ct', 'court', 'pl', 'place', 'ste', 'suite', 'unit', 'floor', 'no', 'nr', 'n', 's', 'e', 'w',
    'ne', 'nw', 'se', 'sw', 'north', 'south', 'east', 'west', 'rue', 'route', 'chemin', 'via', 'rua', 'r', 'calle', 'c', 'str',
    'strasse', 'de', 'do', 'da', 'du', 'la', 'del', 'us'
);

CREATE MACRO bare_url(url) AS rtrim(regexp_replace(lower(url), '^\s*(?:https?://)?(?:www\.)?([^?#\s]*).*', '\1'), '/');
CREATE MACRO domain_of(bare) AS regexp_extract(split_part(bare, '/', 1), '([^.]+)(?:\.(?:com?|org|net|gov|ac|edu))?\.[^.]+$', 1);
CREATE MACRO is_platform(domain) AS domain IN (
    '', 'facebook', 'instagram', 'twitter', 'google', 'goo', 'yelp', 'tripadvisor', 'booking', 'linktr', 'wa', 'business',
    'wixsite', 'wordpress', 'blogspot', 'ubereats', 'doordash', 'wikipedia', 'youtube', 'linkedin'
);
CREATE MACRO distinct_of(items) AS list_sort(list_distinct(coalesce(items, [])));

CREATE MACRO link_records(source) AS TABLE
SELECT
    * EXCLUDE (names, street, postcode, locality, phones, websites, brand, categories, bare, street_words, category_words),
    -- An unnamed branch is known by its brand.
    list_transform(
        list_filter(CASE WHEN len(names) > 0 THEN names[:12] ELSE [brand] END, lambda name: name <> ''),
        lambda name: list_filter(words(name), lambda word: NOT is_filler(word) OR NOT contains(name, ' '))
    ) AS names,
    -- "Hauptstr. 5" and "5 Haupt-Strasse" are one address.
    list_filter(street_words, lambda word: word[1] NOT BETWEEN '0' AND '9' AND NOT is_street_kind(word)) AS street,
    regexp_extract_all(coalesce(street, ''), '\d+') AS numbers,
    list_concat(street_words, words(locality)) AS surroundings,
    -- The last digits are the same with and without a country or trunk prefix.
    list_filter(
        list_transform(coalesce(phones, []), lambda phone: right(regexp_replace(phone, '\D', '', 'g'), 7)),
        lambda digits: len(digits) = 7
    ) AS phones,
    list_filter(list_transform(bare, lambda url: domain_of(url)), lambda domain: NOT is_platform(domain)) AS domains,
    list_filter(bare, lambda url: contains(url, '/')) AS pages,
    nullif(replace(brand, ' ', ''), '') AS brand,
    category_words AS categories,
    distinct_of(list_transform(category_words, lambda word: trade_of(word))) AS trades
FROM (
    SELECT
        *,
        list_transform(coalesce(websites, []), lambda url: bare_url(url)) AS bare,
        words(regexp_replace(street, '(\w\w)(?:strasse|str|straat)\b', '\1', 'g')) AS street_words,
        list_filter(words(categories), lambda word: word NOT IN ('and', 'or', 'of', 'service', 'services'))
            AS category_words
    FROM query_table(source)
);
