"""Reads the rule files of Netlify, Cloudflare and Vercel, each as its host does."""
