"""What kubevitals says: findings, reports and the wording helpers that they share."""
