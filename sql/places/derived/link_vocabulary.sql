-- One pattern is several times quicker than IN, which compares the word with each in turn.
CREATE MACRO any_of(listed) AS '(?:' || regexp_replace(listed, '\s+', '|', 'g') || ')';
CREATE MACRO is_one_of(word, listed) AS regexp_full_match(word, any_of(listed));
CREATE MACRO has_one_of(text, listed) AS regexp_matches(text, '\b' || any_of(listed) || '\b');

-- They tell no two places apart.
CREATE MACRO is_filler(word) AS is_one_of(word,
    'the and of at in on by for to der die das und zum zur am im von fur le la les de du des et au el los las del y il di da do dos
    van het inc llc llp pllc ltd limited co corp corporation company gmbh ag kg sa sarl sas srl sl bv pty pte pvt plc ltda ug kft ek
    pc pa com dr md dds dmd med'
);

-- Two names of different kinds are seldom one place.
CREATE MACRO kind_of(word) AS CASE
    WHEN is_one_of(word,
        'restaurante? ristorante trattoria pizz[ae]ria pizza bistro brasserie grille? kitchen diner eatery cuisine gasthaus gasthof
        wirtshaus caff?e coffee bar pub tavern lounge'
    ) THEN 'food'
    WHEN is_one_of(word, 'hotels? motel hostel inn pension albergo') THEN 'lodging'
    WHEN is_one_of(word, 'pharmacy apotheke pharmacie farmacia apotheek') THEN 'pharmacy'
    WHEN is_one_of(word, 'bakery backerei boulangerie panaderia panetteria') THEN 'bakery'
    WHEN is_one_of(word, 'stores? shop laden boutique marke?t supermarke?t supermercado') THEN 'shop'
    WHEN is_one_of(word, 'salon coiffeur coiffure friseur barbers?') THEN 'hair'
    WHEN is_one_of(word, 'garage autohaus') THEN 'cars'
    WHEN is_one_of(word, 'dentist dental zahnarzt zahnarztpraxis praxis clinica? klinik') THEN 'practice'
    WHEN is_one_of(word, 'schools? schule ecole escuela scuola') THEN 'school'
    WHEN is_one_of(word, 'church kirche eglise iglesia chiesa') THEN 'church'
    WHEN is_one_of(word, 'museum musee museo') THEN 'museum'
    WHEN is_one_of(word, 'parking parkhaus parkplatz') THEN 'parking'
END;

-- Common everywhere, though a village has too few names to show it. Two names that share only these share nothing.
CREATE MACRO is_generic(word) AS kind_of(word) IS NOT NULL OR is_one_of(word,
    'center centre centro zentrum groupe? grupo services? associates agency agencia agence office studios? club house haus casa
    maison bank banco banque insurance financial health medical hospitals? fitness spa beauty hair foods? outlet express
    international public community building plaza mall park station branch gallery theat(?:re|er) academy college university
    apartments suites resort auto motors sports? design solutions'
);

-- "Shell" and "Shell Car Wash" are two places, however much else they share. Each group counts as one word.
CREATE MACRO annex_of(word) AS CASE
    WHEN is_one_of(word, 'atm bancomat geldautomat bankomat bankamatik cajero cashier') THEN 'cash'
    WHEN is_one_of(word, 'charging recharge ladestation supercharger') THEN 'charging'
    WHEN is_one_of(word, 'bus haltestelle taxi 停') THEN 'stop'
    WHEN is_one_of(word, 'parking carpark parkhaus parkplatz estacionamiento') THEN 'parking'
    WHEN is_one_of(word, 'pharmacy apotheke pharmacie farmacia') THEN 'pharmacy'
    WHEN is_one_of(word, 'fuel gas tankstelle') THEN 'fuel'
    WHEN is_one_of(word, 'vision optical hearing') THEN 'senses'
    WHEN is_one_of(word,
        'department gym platform parts service collision wash photo money grooming training pool playground preschool garden floral
        deli bakery liquor tire pickup print tech emergency lab laboratory imaging library cemetery friedhof advisor mortgage rental
        auctions depot'
    ) THEN word
END;

-- What tells the parts of one whole apart, as in "Terminal B" and "North Campus".
CREATE MACRO is_label(word) AS is_one_of(word, '[a-z] ii iii iv north south east west upper lower nord sud ost');

-- Overture's and OSM's words for the broad kinds that are seldom one place.
CREATE MACRO trades_in(text) AS list_filter([
    CASE WHEN has_one_of(text, 'restaurant cafe coffee bar pub food bakery eat drink biergarten') THEN 'food' END,
    CASE WHEN has_one_of(text, 'hotel lodging accommodation hostel motel guest camp campground') THEN 'lodging' END,
    CASE WHEN has_one_of(text, 'health healthcare doctors? dentist hospital clinic pharmacy') THEN 'health' END,
    CASE WHEN has_one_of(text, 'school education kindergarten university college') THEN 'education' END,
    CASE WHEN has_one_of(text, 'worship church religious mosque') THEN 'worship' END,
    CASE WHEN has_one_of(text, 'bank atm financial') THEN 'money' END,
    CASE WHEN has_one_of(text, 'fuel gas') THEN 'fuel' END,
    CASE WHEN has_one_of(text, 'shop shopping store retail supermarket') THEN 'shop' END,
    CASE WHEN has_one_of(text, 'parking transport bus station') THEN 'transport' END
], lambda trade: trade IS NOT NULL);

CREATE MACRO is_street_kind(word) AS is_one_of(word,
    'st street rd road ave? avenue avenida blvd boulevard dr drive ln lane way hwy highway pkwy parkway ct court pl place ste suite
    unit floor no nr n s e w ne nw se sw north south east west rue route chemin via rua r calle c str strasse de do da du la del us'
);

CREATE MACRO is_platform(domain) AS domain = '' OR is_one_of(domain,
    'facebook instagram twitter google goo yelp tripadvisor booking linktr wa business wixsite wordpress blogspot ubereats doordash
    wikipedia youtube linkedin'
);
