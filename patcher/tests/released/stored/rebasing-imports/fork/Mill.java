import a.Wheel;
<<<<<<< layer patches
import a.Ours;
||||||| old baseline
=======
import a.Theirs;
>>>>>>> new baseline

class Mill {}
