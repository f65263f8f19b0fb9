b1();
b2();
pending(); // Tag
b4();
b5();
b6();
b7();
b8();
b9();
