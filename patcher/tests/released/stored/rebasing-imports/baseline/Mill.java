import a.Wheel;

class Mill {}
