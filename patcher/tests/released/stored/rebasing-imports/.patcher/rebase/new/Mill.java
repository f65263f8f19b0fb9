import a.Wheel;
import a.Theirs;

class Mill {}
