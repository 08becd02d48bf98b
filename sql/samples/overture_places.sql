-- Schema 2.0.0.
SELECT
    place_id(number) AS id,
    geometry,
    (draw(number, 'score' || scoring) % 1000000007) / 1000000007 AS confidence,
    CASE WHEN a % 10 < 8 THEN ['https://www.' || lower(word) || b % 100000 || '.example/'] END AS websites,
    CASE WHEN a % 7 < 2 THEN ['info@' || lower(word) || b % 100000 || '.example'] END AS emails,
    CASE WHEN a % 9 < 6 THEN ['https://social.example/' || b] END AS socials,
    CASE WHEN a % 11 < 10 THEN ['+41' || (100000000 + c % 899999999)] END AS phones,
    CASE WHEN a % 13 < 4 THEN {wikidata: NULL::VARCHAR, names: place_names(CASE WHEN a % 13 = 0 THEN word END)} END AS brand,
    [{
        freeform: pick(['Bahnhof', 'Haupt', 'Dorf', 'Kirch', 'Schul', 'See', 'Industrie'], c) || 'strasse ' || (1 + c % 180 + addressing),
        locality: pick(['Lindenbach', 'Oberrütiwil', 'Eschenau', 'Neumoosdorf'], (lon * 20 + 4000)::BIGINT),
        postcode: (1000 + (abs(lon * lat) * 70)::BIGINT % 9000)::VARCHAR,
        region: NULL::VARCHAR,
        country: 'CH'
    }] AS addresses,
    place_names(kind[3] || ' ' || word || CASE WHEN naming > 0 THEN ' ' || naming + 1 ELSE '' END) AS names,
    [
        place_source('', origin[1], origin[2], b, '2026-0' || 1 + b % 9 || '-06T00:00:00.000Z', confidence),
        place_source(
            '/properties/confidence', 'Overture', 'CDLA-Permissive-2.0', NULL,
            (DATE '2026-01-07' + stamp * 30) || 'T10:00:15Z', NULL
        )
    ] AS sources,
    CASE WHEN a % 3 = 0 THEN 'open' END AS operating_status,
    CASE WHEN a % 27 > 0 THEN kind[2] END AS basic_category,
    CASE WHEN a % 27 > 0 THEN {"primary": kind[2], hierarchy: [kind[1], kind[2]], alternates: NULL::VARCHAR[]} END AS taxonomy,
    version,
    box_of(lon, lat, east, north) AS bbox
FROM (
    SELECT
        *, draw(number, 'a') AS a, draw(number, 'b') AS b, draw(number, 'c') AS c,
        pick(['Ab', 'Ber', 'Ca', 'Dor', 'Em', 'Fel', 'Gru', 'Hof', 'Is', 'Kel', 'Lu', 'Mei', 'Ro', 'Sto', 'Tan', 'Wy'], b)
            || pick(['ba', 'chen', 'di', 'fel', 'gen', 'li', 'ma', 'ni', 'ro', 'sa', 'ten', 'vo', 'zü'], b // 16)
            || pick(['', 'ber', 'der', 'gel', 'ker', 'lin', 'mo', 'nat', 'rig', 'sin', 'tal'], b // 256)
            || pick(['', 'er', 'mann', 'i', 'berg', 'ini', 'et', 'az', 'hof'], b // 4096)
            || pick(['', '', 'a', 'is', 'on', 'us', 'el', 'ia', 'ot', 'en', 'ax', 'um'], b // 65536) AS word,
        pick([
            ['food_and_drink', 'restaurant', 'Restaurant'], ['food_and_drink', 'cafe', 'Café'],
            ['shopping', 'grocery_store', 'Laden'], ['shopping', 'bakery', 'Bäckerei'], ['health_care', 'pharmacy', 'Apotheke'],
            ['lodging', 'hotel', 'Hotel'], ['services_and_business', 'hair_salon', 'Coiffeur'],
            ['services_and_business', 'automotive_repair', 'Garage'], ['health_care', 'dentist', 'Zahnarztpraxis']
        ], c // 1000) AS kind,
        pick([
            ['meta', 'CDLA-Permissive-2.0'], ['meta', 'CDLA-Permissive-2.0'], ['Microsoft', 'CDLA-Permissive-2.0'],
            ['Foursquare', 'Apache-2.0'], ['AllThePlaces', 'CC0-1.0']
        ], a // 100000) AS origin
    FROM places
)
