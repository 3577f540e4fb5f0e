// Made by scripts/make-widths.ts. Do not edit.
export const UNICODE_VERSION = '17.0';

export const WIDTHS = `
3k al 3o 1vl cg ul s t9 50 5 4 5 8 5 8 5 4 81 18 5 4 55 2c 1t 4 b9 s 9 o 9 8 5 g 3x 4 3d 30 a5 18 6h 10 11 4 2p g 5 10
5 c 5 k 4t c 6l 10 4p 2o 5 3k 65 4 5 4 h w h 4 d s 15 8 39 4 6h 4 h g x 4 29 8 2x 4 9 8 6d 4 h 8 h 8 9 c d 4 3d 8 d 4
19 8 6d 4 h k 5 8 h 4 29 8 2h o 5 4 6h 4 9 4 5 g x 4 t 8 19 8 3d 4 6t 4 1d 4 5l 4 d 4 65 4 5 c l c 5 g t 8 19 8 39 4
6h 4 9 4 p 4 l 8 29 8 35 8 6d 8 h g x 4 29 8 39 4 81 4 t c 5 4 a1 4 9 s 1d w ax 4 9 10 19 s 85 8 31 4 5 4 5 4 65 1k 5
k 5 8 l 18 5 40 11 4 bd g 5 o 5 8 9 8 2t 8 h c 1t g 1h 4 9 8 p 4 1p 4 ax aq hs 12t c 2x5 c 39 8 3d 8 3d 8 75 8 5 s x 4
9 18 11 4 51 k d1 8 3t 4 d5 c h 8 11 4 p c od 8 9 4 6h 4 5 s 5 4 5 4 9 w p 14 9 4 5d 54 9 1c 29 g 5d 4 5 k 5 4 l 4 4h
10 1d 8 3l g 9 8 5 c 69 4 5 8 d 4 5 c 6h w 9 8 gx c 5 1g 5 s h 4 p 4 d 8 m1 74 1m5 k 2x k 5h 1s ap 3o 1ph a 1h a l5 i
d 6 9 6 1lx a 2d a 2x y 1t 1e 4t 6 15 q d 6 1h 6 x a 1x a l a x 6 l 6 2d 6 t a 5 6 h 6 9 6 t 6 h a 35 6 3x 6 5 6 h e 5
6 6t e 2p 6 1l 6 2nh a 5p 6 h 6 19h c fp 4 ap 3k e9 2y 5 9y 1d nu 2x 6i g 1y 9 9m 9 8 ba l 4u 5 5q 4 4q 5 9m 11 5e 5
2ieu d 66 1b5 g 5 14 3l 8 8x 8 u9 4 d 4 h 4 2t 8 l 4 gt 8 2x 20 1h 4 49 w 2t 18 1l 3a d c 5d 4 9 g 9 8 4d 4 7h o 9 8 9
8 1d 4 x 4 59 4 5p 4 5 c 9 8 l 8 5 4 4p 8 x 4 qh 4 9 4 h 4 21 yhe 1d 2k h 5g q35 1ky 3d 4 29x 1s 16 p 1s 3y 5 26 5 i
gd 4 5 aq 71 4 71 u 11 10 1ld 4 p5 4 gl k 55l c 5 8 l g 4h c h 4 id 8 1rp g 79 k z9 8 8l o 7t 18 5h g dp 4 61 1o 4l 4
9 8 15 c 5h g 9 8 t 4 6t c 41 k 5 w 6x 4 1d 8 5t 10 15 g 9 4 al c 9 4 5 8 p 4 9 4 hh 4 d w 2d 8 6d 8 d 4 45 s d k 7t o
1h 4 5 4 5 4 1l 8 9h w 9 c 5 4 2l 4 9d o 5 4 h 8 5 8 qh g p 8 5 8 31 8 9h w 9 4 5 8 bt 4 5 4 9 o 5 4 b9 4 5 4 9 g 5 k
st 10 5 8 sh 8 5 4 h 4 g1 g 9 8 h 4 3l 14 4h o 9 g x 4 11 o 9 c 55 1g 5 8 m1 4 5 c 5 4 md s 5 o 5 4 95 2g 9 s 5 8 5 8
dl o d 4 5 8 5 s 5 4 81 8 d 4 5 4 12l 8 19 8 5t k l 4 5 4 2l 4 gid 4 p 1o zdt 1c d c 7pd k 6l s 38h 4 71 g 8l i 4 19 u
11 msa 4l 3m at cu qut i 5 u 5 a 5 we 1p 6 39 e 9 6 1l i x 182 7lx 8 5 g ei9 54 9 2k 1oh c 11 1s 9 s 3d g gh c kt 9q
11 2m 55x 64 h 5k x 4 1l 4 2h k 5 1o 475 s 5 1w 9 s 5 8 5 k b5 4 ht s 15p 4 6t g 1kh g s9 8 r1 4 9 4 t 8 l 4 1gp s c5
s 5b9 6 mh 6 l5 6 9 16 b9 e 1h 4y h 12 t a 1l q h5 3q 1d 12 5 7u 5 2i 1d 4u h m 1d 1y d 6 d 7y 5 6 5 ku 9 72 1h i 5 2q
21 6 2x a 1h 6 9l 9i 5d 7u p 6 d e 9 i d i 19 a t 12 p9 1e h 6 vh 5a 5 16 5 km ch 1i d 1a d 6e 5 6 h 1u 9 1e h 16 3z1
5m9m 9 5m9m 1k6q1 cn4 gi69
`;

/** Where xterm.js's Unicode 11 addon differs: its width plus one. Elsewhere 0. */
export const UNICODE_11_CHANGES = `
4qo p nw 5 5g 5 17g 12 4o 12 1o 5 1xk 6 pk 6 100 6 10w 6 6ms 5 o8 6 24c 3i 8 1e 2ew 6 1wo 6 4ko y 94 q 7g0 i 13k 7 9k
m 40 a 10 6 9s y log 76 1z8w 6 11jg 2m g 5i vbk 6 8s 12 d alw m z8 a 8k q eg i q0 6 8 a 80 5 g 6 14 5 sk 6 ck 6 15w q
1g 6 4 6 4 6 1k a 2jw 5 1o0 a 4 6 g 6 1o0 6 4 e 4 6 2uc a 5s m k 6 4 6 2k 6 ggk 11 s 6 o 1q zds 1e c e bm8 6 18 u iys
y 2bw 1hq 4k 3m as cu qus i 4 u 4 a w0 i 1o 6 3s 6 nfs 56 8 2m 2xw 9q 10 2m acg 6 1o8 6 1ro i s8 a r0 6 8 6 s a k 6
cjk e c i 30 a r0 6 vg 6 54 7 14 7 4s 6 g e 4k a o e 38 a ik i c a o y c a o 5i 4 6 g 1u 8 1e g 16 1vj8c 6 4 3e ao ea
qo b42 gi68
`;
