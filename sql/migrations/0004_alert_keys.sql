-- What an alert is about, where several tasks may each notice the same thing.
ALTER TABLE waypost.alerts ADD COLUMN key text UNIQUE;
