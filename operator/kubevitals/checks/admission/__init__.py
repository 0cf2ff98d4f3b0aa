"""Quotas and admission."""
