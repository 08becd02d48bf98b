"""The pages, API and metrics that the Airflow plugin mounts."""
