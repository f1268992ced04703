class AlertTracker:
    learning_seconds_left = 0.0
    def __init__(self,*a):pass
    def push(self,*a):pass
    def score(self,s):return [None]*len(s)
    def add(self,*a):pass
    def finish(self,*a):pass
    def yield_to(self,*a):pass
    def beat(self,*a,**k):return []
