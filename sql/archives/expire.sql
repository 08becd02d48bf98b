WITH expired AS (
    UPDATE waypost.archive_days SET is_expired = true WHERE dataset = %(dataset)s AND until < %(before)s AND NOT is_expired
), needed AS (
    SELECT least(%(before)s, min(since)) AS since FROM waypost.archive_days WHERE dataset = %(dataset)s AND until >= %(before)s
), refusals AS (
    DELETE FROM waypost.archive_refusals USING needed WHERE dataset = %(dataset)s AND at < since
), chunks AS (
    DELETE FROM waypost.archive_chunks USING needed WHERE dataset = %(dataset)s AND hour + 3600 <= since RETURNING 1
)
SELECT count(*) FROM chunks
