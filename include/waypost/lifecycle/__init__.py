"""What every dataset goes through: plan, build in checkpointed units, check, publish or hold, and retire."""
