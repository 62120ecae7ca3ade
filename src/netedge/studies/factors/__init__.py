"""`bt factors`: which features predict at all?"""
