n1();
n2();
n3();
n4();
<<<<<<< layer low
low();
||||||| old baseline
n5();
=======
theirs();
>>>>>>> new baseline
n6();
n7();
n8();
n9();
n10();
n11();
n12();
