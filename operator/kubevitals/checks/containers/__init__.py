"""Containers"""
