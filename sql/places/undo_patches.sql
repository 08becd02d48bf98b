DELETE FROM {partition} WHERE valid_from > {head};
UPDATE {partition} SET valid_to = NULL WHERE valid_to > {head}
