-- The words of the new documents, and about how many have each. Counting a sample spares most rare words an update.
SELECT word, (16 * count(*) FILTER (key % 16 = 0))::INTEGER AS places
FROM (
    SELECT key, unnest(string_split(words, ' ')) AS word FROM documents
    UNION ALL
    SELECT NULL, word FROM vocabulary_words
)
WHERE NOT starts_with(word, '#') AND NOT starts_with(word, '=')
GROUP BY word
