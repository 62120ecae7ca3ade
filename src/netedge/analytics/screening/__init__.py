"""Which features predict at all?"""
