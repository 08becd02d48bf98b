-- A job that has published but not yet exported keeps its earlier blocks, rather than losing them for a moment.
SELECT DISTINCT ON (job) document
FROM waypost.heads
JOIN waypost.statistics USING (job)
JOIN waypost.generations USING (job)
WHERE id = statistics.generation AND id <= heads.generation AND rolled_back_at IS NULL
ORDER BY job DESC, statistics.generation DESC
