"""The rule files of Netlify, Cloudflare and Vercel are read here, each as its host reads it."""
