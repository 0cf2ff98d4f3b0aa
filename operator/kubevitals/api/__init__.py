"""Talking to the API server: login, requests and discovery."""
