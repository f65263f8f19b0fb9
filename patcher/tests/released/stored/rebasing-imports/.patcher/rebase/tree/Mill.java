import a.Wheel;
import a.Ours;

class Mill {}
