n1();
n2();
n3();
n4();
low(); // Tag: five
n6();
n7();
n8();
n9();
n10();
n11();
inherited();
n13();
n14();
n15();
n16();
n17();
n18();
n19();
high(); // Tag: twenty
n21();
n22();
n23();
n24();
n25();
n26();
n27();
extra(); // Tag: of the mod
n29();
n30();
